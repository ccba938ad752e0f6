# hotmap's agent on every node. docs/kubernetes.md says how to start it, and what has been tested:
# it has NOT run on a cluster. It needs Kubernetes 1.30 or later.
apiVersion: v1
kind: Namespace
metadata:
  name: hotmap
  labels:
    # No other level admits hostPID, host paths or these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hotmap
  namespace: hotmap
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hotmap
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hotmap
    spec:
      # In a PID namespace of its own, the agent would see only itself.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64 # or arm64, for an image of that package
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: hotmap:local # replace with the name under which you pushed it
          args:
            - agent
            - --mem
            - --dir=/var/lib/hotmap
            - --listen=0.0.0.0:9470
            - --token-file=/etc/hotmap/token
            - --label=host=$(NODE_NAME)
            # - --otlp=http://collector.observability:4318
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: 9470
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            initialDelaySeconds: 30
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            # Kubernetes gives capabilities to no other user.
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN on nodes where kernel.perf_event_paranoid is over 2.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG]
            seccompProfile:
              type: RuntimeDefault
            # The default profile refuses /proc/PID/root of the processes outside it.
            appArmorProfile:
              type: Unconfined
          volumeMounts:
            - { name: profiles, mountPath: /var/lib/hotmap }
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
            - { name: pod-logs, mountPath: /var/log/pods, readOnly: true }
            - { name: container-logs, mountPath: /var/log/containers, readOnly: true }
            - { name: token, mountPath: /etc/hotmap, readOnly: true }
      volumes:
        - name: profiles
          hostPath: { path: /var/lib/hotmap, type: DirectoryOrCreate }
        # The node's whole tree, to name the cgroups of other pods.
        - name: cgroups
          hostPath: { path: /sys/fs/cgroup, type: Directory }
        # The names of the entries in these two give those of pods and containers. No log is read.
        - name: pod-logs
          hostPath: { path: /var/log/pods, type: Directory }
        - name: container-logs
          hostPath: { path: /var/log/containers, type: Directory }
        - name: token
          secret: { secretName: hotmap, defaultMode: 0400 }
