apiVersion: apps/v1
kind: Deployment
metadata:
  name: crash-gateway
spec:
  replicas: 2
  selector:
    matchLabels: { app: crash-gateway }
  template:
    metadata:
      labels: { app: crash-gateway }
    spec:
      # Its players finish their round.
      terminationGracePeriodSeconds: 180
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app: crash-gateway }
      containers:
        - name: gateway
          image: crash-server
          args:
            - gateway
            - --config=/etc/crash-server/crash-server.toml
            - --nats=nats://crash-nats-0.crash-nats:4222,nats://crash-nats-1.crash-nats:4222,nats://crash-nats-2.crash-nats:4222
            - --log-format=json
          ports:
            - { name: players, containerPort: 8080 }
          # Not /readyz: during a pause or a failover it is 503 on all gateways at once.
          readinessProbe:
            httpGet: { path: /healthz, port: players }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/crash-server, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: crash-settings }
---
# Point your ingress here.
apiVersion: v1
kind: Service
metadata:
  name: crash-gateway
spec:
  selector: { app: crash-gateway }
  ports:
    - { name: players, port: 8080 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crash-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: crash-gateway }
