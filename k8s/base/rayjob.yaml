# Delete it and apply again to resume or extend the sweep.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: shiftlab
spec:
  entrypoint: shiftlab run /spec/sweep.yaml --address auto --out /results/sweep
  clusterSelector: {ray.io/cluster: shiftlab}
  submissionMode: HTTPMode # the operator submits it, so there is no further pod that needs the token
