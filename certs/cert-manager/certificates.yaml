apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: plimsoll-root
  namespace: plimsoll-system
spec:
  selfSigned: {}
---
# A long-lived CA of its own, so that renewing the serving certificate leaves caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: plimsoll-ca
  namespace: plimsoll-system
spec:
  isCA: true
  commonName: Plimsoll CA
  duration: 87600h
  secretName: plimsoll-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: plimsoll-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: plimsoll-ca
  namespace: plimsoll-system
spec:
  ca: {secretName: plimsoll-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: plimsoll-serving
  namespace: plimsoll-system
spec:
  dnsNames: [plimsoll.plimsoll-system.svc]
  secretName: plimsoll-serving
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {name: plimsoll-ca}
