{{- if and .Values.tls.existingSecret (not (or .Values.tls.caBundle .Values.tls.certManagerCertificate)) }}
{{- fail "tls.existingSecret needs tls.caBundle or tls.certManagerCertificate, or the API server cannot trust the webhook" }}
{{- else if and (not .Values.tls.existingSecret) (or .Values.tls.caBundle .Values.tls.certManagerCertificate) }}
{{- fail "tls.caBundle and tls.certManagerCertificate need tls.existingSecret, or Plimsoll serves a certificate of its own" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
data:
  settings.yaml: |
    {{- toYaml .Values.settings | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "plimsoll.labels" . | nindent 4 }}
  ports:
    - name: webhook
      port: {{ .Values.service.port }}
      targetPort: webhook
    - name: admin
      port: 8080
      targetPort: admin
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A broken Plimsoll must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "plimsoll.labels" . | nindent 8 }}
      annotations:
        checksum/settings: {{ toYaml .Values.settings | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: plimsoll
      # Ten seconds for endpoints to move, and up to ten to drain.
      terminationGracePeriodSeconds: 30
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      nodeSelector:
        {{- merge (deepCopy .Values.nodeSelector) (dict "kubernetes.io/os" "linux") | toYaml | nindent 8 }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $key, $when := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $when }}
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "plimsoll.labels" $ | nindent 14 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: plimsoll
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/plimsoll-tls/tls.crt
            - --tls-key=/etc/plimsoll-tls/tls.key
            {{- else }}
            - --tls-secret=plimsoll-tls
            {{- end }}
            # A private GKE control plane reaches only 443 and 10250 on the nodes.
            - --listen=[$(POD_IP)]:10250
            - --admin-listen=[$(POD_IP)]:8080
            - --settings=/etc/plimsoll/settings.yaml
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.tls.clientCAConfigMap }}
            - --client-ca=/etc/plimsoll-client-ca/ca.crt
            {{- end }}
            {{- if .Values.audit.enabled }}
            - --audit-lease=plimsoll-audit
            - --audit-interval={{ .Values.audit.interval }}
            {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /etc/plimsoll
              readOnly: true
            {{- if .Values.tls.existingSecret }}
            - name: tls
              mountPath: /etc/plimsoll-tls
              readOnly: true
            {{- end }}
            {{- if .Values.tls.clientCAConfigMap }}
            - name: client-ca
              mountPath: /etc/plimsoll-client-ca
              readOnly: true
            {{- end }}
      volumes:
        - name: settings
          configMap:
            name: plimsoll
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ . }}
        {{- end }}
        {{- with .Values.tls.clientCAConfigMap }}
        - name: client-ca
          configMap:
            name: {{ . }}
        {{- end }}
