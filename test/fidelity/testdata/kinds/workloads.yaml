- kind: Deployment
  versions: [apps/v1]
  scale: true
  podSpec: [spec, template, spec]
  base: &workload
    spec:
      selector: {matchLabels: {app: a}}
      template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: nginx}]}}
  edits:
  - &replicas {spec: {replicas: 3}}
  - &none {spec: {replicas: 0}}
  - &negative {spec: {replicas: -1}}
  - &reselect {spec: {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}}
  - &mismatch {spec: {template: {metadata: {labels: {app: c}}}}}
  - &unselected {spec: {selector: null}}
  - &annotate {spec: {template: {metadata: {annotations: {a: b}}}}}
  - &ready {spec: {minReadySeconds: 700}}
  - spec: {replicas: null}
  - spec: {paused: true}
  - spec: {strategy: {type: Recreate}}
  - spec: {strategy: {type: Recreate, rollingUpdate: null}}
  - spec: {strategy: {rollingUpdate: {maxSurge: 0}}}
  - spec: {strategy: {rollingUpdate: {maxUnavailable: 0%}}}
  - spec: {strategy: {rollingUpdate: {maxUnavailable: 200%}}}
  status: &counts
  - {replicas: 2, readyReplicas: 2, availableReplicas: 1, observedGeneration: 1}
  - {replicas: 1}
  - {readyReplicas: 3}
  - {conditions: [{type: Available, status: "True"}]}
  - null
- kind: ReplicaSet
  versions: [apps/v1]
  scale: true
  podSpec: [spec, template, spec]
  fields: [status.replicas=0]
  base: *workload
  edits: [*replicas, *none, *negative, *reselect, *mismatch, *unselected, *annotate, *ready]
  status: *counts
- kind: StatefulSet
  versions: [apps/v1]
  scale: true
  podSpec: [spec, template, spec]
  base: *workload
  edits:
  - *replicas
  - *negative
  - *reselect
  - *mismatch
  - *annotate
  - *ready
  - spec: {serviceName: a}
  - spec: {podManagementPolicy: Parallel}
  - spec: {updateStrategy: {type: OnDelete}}
  - spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}
  - spec: {updateStrategy: {type: RollingUpdate}}
  - spec: {updateStrategy: {rollingUpdate: {partition: 1}}}
  - spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}
  - spec: {ordinals: {start: 1}}
  - spec: {revisionHistoryLimit: 2}
  - spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
  - spec: {volumeClaimTemplates: [{metadata: {name: data}}]}
  status: *counts
- kind: DaemonSet
  versions: [apps/v1]
  podSpec: [spec, template, spec]
  base: *workload
  edits:
  - *reselect
  - *mismatch
  - *annotate
  - *ready
  - spec: {updateStrategy: {type: OnDelete}}
  - spec: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}
  - spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 0}}}
  status: [{numberReady: 1, desiredNumberScheduled: 2}, {numberReady: -1}, null]
- kind: Job
  versions: [batch/v1]
  podSpec: [spec, template, spec]
  fields: [status.successful=1]
  base: &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: nginx}]}}}}
  edits:
  - *annotate
  - *mismatch
  - spec: {template: {metadata: {labels: {tier: a}}}}
  - {metadata: {labels: {tier: a}}, spec: {template: {metadata: {labels: {tier: a}}}}}
  - spec: {parallelism: 2}
  - spec: {completions: 2}
  - spec: {parallelism: 3, completions: 3}
  - spec: {completionMode: Indexed}
  - spec: {backoffLimit: -1}
  - spec: {suspend: true}
  - spec: {suspend: false}
  - spec: {ttlSecondsAfterFinished: 10}
  - spec: {manualSelector: true, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}
  - spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}
  status:
  - {active: 1, ready: 1, startTime: "2020-01-01T00:00:00Z"}
  - {startTime: "2020-01-01T00:00:01Z"}
  - {active: 0, ready: 0, succeeded: 1}
  - {failed: 1}
  - {conditions: [{type: Complete, status: "True"}]}
  - conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
    startTime: "2020-01-01T00:00:00Z"
    completionTime: "2020-01-01T00:01:00Z"
  - {conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}
  - null
- kind: CronJob
  versions: [batch/v1]
  podSpec: [spec, jobTemplate, spec, template, spec]
  base: {spec: {schedule: "*/5 * * * *", jobTemplate: *job}}
  edits:
  - spec: {schedule: "@hourly"}
  - spec: {schedule: often}
  - spec: {schedule: "TZ=UTC 1 * * * *"}
  - spec: {suspend: true}
  - spec: {concurrencyPolicy: Forbid}
  - spec: {concurrencyPolicy: Maybe}
  - spec: {failedJobsHistoryLimit: -1}
  - spec: {jobTemplate: {spec: {parallelism: 2}}}
  status: [{lastScheduleTime: "2020-01-01T00:00:00Z"}, {active: [{kind: Job, name: a}]}, null]
