apiVersion: apps/v1
kind: Deployment
metadata:
  name: crash-admin
spec:
  replicas: 2
  selector:
    matchLabels: { app: crash-admin }
  template:
    metadata:
      labels: { app: crash-admin }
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
                  matchLabels: { app: crash-admin }
      containers:
        - name: haproxy
          image: haproxy:lts
          # HAProxy's resolver ignores search domains.
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            - name: NODE_1
              value: crash-node-0.crash-node.$(NAMESPACE).svc.cluster.local:8081
            - name: NODE_2
              value: crash-node-1.crash-node.$(NAMESPACE).svc.cluster.local:8081
          ports:
            - { name: admin, containerPort: 8081 }
          readinessProbe:
            tcpSocket: { port: admin }
          resources:
            requests: { cpu: 50m, memory: 64Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /usr/local/etc/haproxy, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: crash-admin-proxy }
---
# The leader's admin port. It has no TLS, so do not expose it.
apiVersion: v1
kind: Service
metadata:
  name: crash-admin
spec:
  selector: { app: crash-admin }
  ports:
    - { name: admin, port: 8081 }
