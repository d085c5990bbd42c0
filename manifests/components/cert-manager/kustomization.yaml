# cert-manager issues the certificate and fills in caBundle. jobgate reads it from files, and gives up those rights.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
patches:
  - target: {kind: Deployment, name: jobgate}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --tls-secret=jobgate-tls}
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: --tls-cert=/etc/jobgate/tls/tls.crt}
      - {op: add, path: /spec/template/spec/containers/0/args/2, value: --tls-key=/etc/jobgate/tls/tls.key}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: tls, mountPath: /etc/jobgate/tls, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: tls, secret: {secretName: jobgate-tls}}
  - target: {group: admissionregistration.k8s.io, name: jobgate}
    patch: |
      - op: add
        path: /metadata/annotations/cert-manager.io~1inject-ca-from
        value: $(JOBGATE_CERTIFICATE_NAMESPACE)/jobgate
  - target: {kind: .*RoleBinding, name: jobgate-certificates}
    patch: |
      - {op: replace, path: /subjects, value: []}
# Kustomize calls `vars` deprecated, but nothing else follows an overlay's `namespace:` into part of a string.
vars:
  - name: JOBGATE_CERTIFICATE_NAMESPACE
    objref: {apiVersion: v1, kind: Service, name: jobgate, namespace: jobgate-system}
    fieldref: {fieldPath: metadata.namespace}
configurations:
  - references.yaml
