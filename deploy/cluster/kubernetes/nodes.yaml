apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: crash-node
spec:
  serviceName: crash-node
  replicas: 2
  podManagementPolicy: Parallel
  # Lets a restarted node catch up before a rolling update stops the other one.
  minReadySeconds: 30
  selector:
    matchLabels: { app: crash-node }
  template:
    metadata:
      labels: { app: crash-node }
    spec:
      # A leader hands over after its round. With the default rules the longest takes 160 seconds.
      terminationGracePeriodSeconds: 180
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: crash-node }
      containers:
        - name: node
          image: crash-server
          args:
            - serve
            - --node-name=$(POD_NAME)
            - --data=/data/game
            - --config=/etc/crash-server/crash-server.toml
            - --nats=nats://crash-nats-0.crash-nats:4222,nats://crash-nats-1.crash-nats:4222,nats://crash-nats-2.crash-nats:4222
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          ports:
            - { name: players, containerPort: 8080 }
            - { name: admin, containerPort: 8081 }
          # Not /readyz: it is 503 on a standby, so a rolling update would never finish.
          readinessProbe:
            httpGet: { path: /healthz, port: admin }
          # No CPU limit, because throttling can outlast the lease.
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: settings, mountPath: /etc/crash-server, readOnly: true }
            - { name: temporary, mountPath: /tmp }
      volumes:
        - name: settings
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: { name: crash-settings }
              - secret: { name: crash-server }
        - name: temporary
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: crash-node
spec:
  clusterIP: None
  # A terminating leader takes transfers until its round ends.
  publishNotReadyAddresses: true
  selector: { app: crash-node }
  ports:
    - { name: players, port: 8080 }
    - { name: admin, port: 8081 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crash-node
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: crash-node }
