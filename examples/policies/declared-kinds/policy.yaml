# With no match.kinds, this holds for the kinds that the other files declare, too.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: accelerators
spec:
  limits:
    gpus: 32
  defaults:
    env: {HF_HOME: /cache}
