apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: shiftlab
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token} # KubeRay makes the token, and keeps it in a Secret
  enableInTreeAutoscaling: true
  autoscalerOptions: {idleTimeoutSeconds: 300}
  headGroupSpec:
    serviceType: ClusterIP
    enableIngress: false
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
    template:
      spec:
        securityContext: &not-root
          runAsNonRoot: true
          runAsUser: 1000
          fsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: shiftlab
            securityContext: &no-privileges
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            envFrom: &credentials
              - secretRef: {name: shiftlab-credentials, optional: true} # WANDB_API_KEY and AWS_*
            resources:
              limits: {cpu: "2", memory: 8Gi}
            volumeMounts: &mounts
              - {name: results, mountPath: /results}
              - {name: spec, mountPath: /spec}
              - {name: shared-memory, mountPath: /dev/shm}
        volumes: &volumes
          - name: results
            persistentVolumeClaim: {claimName: shiftlab-results}
          - name: spec
            configMap: {name: shiftlab-spec}
          - name: shared-memory # Ray's object store, which takes 30% of a pod's memory
            emptyDir: {medium: Memory}
  workerGroupSpecs:
    - groupName: trials
      replicas: 0
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          securityContext: *not-root
          containers:
            - name: ray
              image: shiftlab
              securityContext: *no-privileges
              envFrom: *credentials
              resources:
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts: *mounts
          volumes: *volumes
