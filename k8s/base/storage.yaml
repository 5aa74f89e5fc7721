apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shiftlab-results
spec:
  accessModes: [ReadWriteMany] # every node writes its own trials
  resources:
    requests: {storage: 200Gi}
