apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: jobgate-self-signed
  namespace: jobgate-system
spec:
  selfSigned: {}
---
# A CA of its own, which keeps its key, so that renewing the serving certificate never changes caBundle.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: jobgate-ca
  namespace: jobgate-system
spec:
  isCA: true
  commonName: jobgate CA
  secretName: jobgate-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: jobgate-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: jobgate-ca
  namespace: jobgate-system
spec:
  ca: {secretName: jobgate-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: jobgate
  namespace: jobgate-system
spec:
  secretName: jobgate-tls
  dnsNames: [jobgate.$(JOBGATE_CERTIFICATE_NAMESPACE).svc]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {name: jobgate-ca}
