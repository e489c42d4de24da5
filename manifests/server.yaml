# Written by scripts/render-manifests from chart/templates/server.yaml.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  maxUnavailable: 1
  # A broken Plimsoll must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
data:
  settings.yaml: |
    mode: enforce
---
apiVersion: v1
kind: Service
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  selector:
    app.kubernetes.io/name: plimsoll
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: admin
      port: 8080
      targetPort: admin
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
  template:
    metadata:
      labels:
        app.kubernetes.io/name: plimsoll
      annotations:
        checksum/settings: 26b55f4d2ccc1755a0fd08da83d63b1a8645ba7e5ce90f9e14d1952996f1fafb
    spec:
      serviceAccountName: plimsoll
      # Ten seconds for endpoints to move, and up to ten to drain.
      terminationGracePeriodSeconds: 30
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
        - topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: plimsoll
          image: plimsoll:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --tls-secret=plimsoll-tls
            # A private GKE control plane reaches only 443 and 10250 on the nodes.
            - --listen=[$(POD_IP)]:10250
            - --admin-listen=[$(POD_IP)]:8080
            - --settings=/etc/plimsoll/settings.yaml
            - --log-format=json
            - --audit-lease=plimsoll-audit
            - --audit-interval=5m
          env:
            # The pod's own address works whether the cluster has IPv4 or IPv6.
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: webhook
              containerPort: 10250
            - name: admin
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: admin
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /etc/plimsoll
              readOnly: true
      volumes:
        - name: settings
          configMap:
            name: plimsoll
