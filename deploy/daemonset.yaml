apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuwhy
  labels:
    app.kubernetes.io/name: gpuwhy
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuwhy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpuwhy
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9400"
    spec:
      # Leave this out where NVIDIA's runtime is the default one.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      # NVML gives the host's process ids. Without this, use is not split by container.
      hostPID: true
      automountServiceAccountToken: false
      containers:
        - name: gpuwhy
          # Built from deploy/Dockerfile and pushed to your registry. It asks for no
          # nvidia.com/gpu, which would take one from the jobs.
          image: gpuwhy:latest
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9400
          # A restart gives a container its GPUs back after systemd has taken them. It comes after
          # the GpuDriverDown alert, and too seldom for kubelet to back off.
          livenessProbe:
            httpGet:
              path: /health
              port: metrics
            periodSeconds: 30
            failureThreshold: 30
          # Not /health: a node whose driver fails must still be scraped.
          readinessProbe:
            tcpSocket:
              port: metrics
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            # Kubelet's socket belongs to root. No capability is needed, except under MIG: to hear
            # the instances' Xids, add SYS_ADMIN and set NVIDIA_MIG_MONITOR_DEVICES=all.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: pod-resources
              mountPath: /var/lib/kubelet/pod-resources
              readOnly: true
            # Only the links' names are read. They tell the pods on a shared GPU apart.
            - name: log-links
              mountPath: /var/log/containers
              readOnly: true
      volumes:
        - name: pod-resources
          hostPath:
            path: /var/lib/kubelet/pod-resources
        - name: log-links
          hostPath:
            path: /var/log/containers
