# One gate, spread over 8 Pods. The image holds your repository in /src, and the test binary from
#   go test -c -o /chaos.test ./internal/controller
apiVersion: batch/v1
kind: Job
metadata:
  name: levelcheck
spec:
  completionMode: Indexed
  # Keep this equal to the n in LEVELCHECK_SHARD below.
  completions: 8
  parallelism: 8
  # A shard that fails is not tried again, and the others go on.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      restartPolicy: Never
      # levelcheck never talks to the cluster that it runs in.
      automountServiceAccountToken: false
      containers:
        - name: chaos
          image: registry.example.com/my-operator-tests:1
          workingDir: /src/internal/controller
          command: [/chaos.test, -test.v, -test.run=^TestChaos$]
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: LEVELCHECK_SHARD
              value: $(INDEX)/8
            - name: LEVELCHECK_RUNS
              value: "80000"
            - name: LEVELCHECK_REPORTS
              value: /reports
          resources:
            # The CPU limit sets the number of workers.
            limits:
              cpu: "4"
              memory: 4Gi
          volumeMounts:
            - name: reports
              mountPath: /reports
      volumes:
        - name: reports
          # A ReadWriteMany claim. Each shard's files have its number in their names.
          persistentVolumeClaim:
            claimName: levelcheck-reports
