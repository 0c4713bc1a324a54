apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: crash-nats
spec:
  serviceName: crash-nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: crash-nats }
  template:
    metadata:
      labels: { app: crash-nats }
    spec:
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
                  matchLabels: { app: crash-nats }
      containers:
        - name: nats
          image: nats:2
          args:
            - --cluster_name=crash
            - --cluster=nats://0.0.0.0:6222
            - --routes=nats://crash-nats-0.crash-nats:6222,nats://crash-nats-1.crash-nats:6222,nats://crash-nats-2.crash-nats:6222
            - --http_port=8222
          ports:
            - { name: clients, containerPort: 4222 }
            - { name: routes, containerPort: 6222 }
            - { name: monitoring, containerPort: 8222 }
          readinessProbe:
            httpGet: { path: /healthz, port: monitoring }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: crash-nats
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: crash-nats }
  ports:
    - { name: clients, port: 4222 }
    - { name: routes, port: 6222 }
---
# These NATS servers have no users, so this policy is all that keeps other pods out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: crash-nats
spec:
  podSelector:
    matchLabels: { app: crash-nats }
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app, operator: In, values: [crash-node, crash-gateway] }
      ports: [{ port: 4222 }]
    - from:
        - podSelector:
            matchLabels: { app: crash-nats }
      ports: [{ port: 6222 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crash-nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: crash-nats }
