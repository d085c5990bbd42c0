# The cluster stores this job and its state stays empty: TensorBoard has no log directory.
apiVersion: tensorflow.org/v1alpha1
kind: TfJob
metadata:
  name: mnist-no-log-dir
  labels: {team: vision}
spec:
  tensorboard:
    logDir:
  replicaSpecs:
    - tfReplicaType: MASTER
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: tensorflow
              image: registry.example.com/vision/mnist:1.4.0
