# Tells Kustomize that the webhooks name jobgate's namespace, so that an overlay's `namespace:` changes it there too.
nameReference:
  - kind: Namespace
    fieldSpecs:
      - {kind: ValidatingWebhookConfiguration, path: webhooks/namespaceSelector/matchExpressions/values}
      - {kind: MutatingWebhookConfiguration, path: webhooks/namespaceSelector/matchExpressions/values}
