- kind: Gadget
  versions: [fidelity.test/v1]
  scale: true
  fields: [spec.color=red, spec.color!=red]
  base: {spec: {color: red, replicas: 1}}
  edits:
  - spec: {color: green}
  - spec: {color: pink}
  - spec: {color: null}
  - spec: {replicas: 3}
  - spec: {replicas: 11}
  - spec: {replicas: null}
  - spec: {replicas: many}
  - spec: {max: 2}
  - spec: {ratio: 0.5}
  - spec: {ratio: 2}
  - spec: {mode: slow}
  - spec: {mode: Far Too Long}
  - spec: {mode: null}
  - spec: {note: "<a & \"b\">\n\u00e9"}
  - spec: {note: null}
  - spec: {when: "2020-01-01T00:00:00Z"}
  - spec: {when: yesterday}
  - spec: {port: 80}
  - spec: {port: http}
  - spec: {port: true}
  - spec: {serial: one}
  - spec: {serial: two}
  - spec: {args: [a, b]}
  - spec: {args: []}
  - spec: {args: [a, b, c, d]}
  - spec: {tags: [a, b]}
  - spec: {tags: [c, a]}
  - spec: {tags: [a, a]}
  - spec: {tags: []}
  - spec: {env: {a: "1", b: "2"}}
  - spec: {env: {a: null}}
  - spec: {env: {}}
  - spec: {env: null}
  - spec: {target: {name: a}}
  - spec: {target: {zone: b}}
  - spec: {tuning: {}}
  - spec: {tuning: {level: 4, deep: {flag: true}}}
  - spec: {tuning: {deep: {}}}
  - spec: {tuning: null}
  - spec: {parts: [{name: a, size: 1}]}
  - spec: {parts: [{name: b}, {name: a, size: 2}]}
  - spec: {parts: [{name: a, side: right}, {name: a}]}
  - spec: {parts: [{name: a}, {name: a}]}
  - spec: {parts: [{size: 1}]}
  - spec: {parts: []}
  - spec: {free: {a: {b: [1, {c: 2}]}}}
  - spec: {free: {a: 1, d: {}}}
  - spec: {template: {apiVersion: v1, kind: Pod, metadata: {labels: {a: b}, junk: 1}}}
  - spec: {template: {kind: Pod}}
  - spec: {unknown: 1}
  - spec: null
  status:
  - {phase: Up}
  - {phase: Sideways}
  - {phase: null}
  - {replicas: 2, selector: a=b}
  - {replicas: -1}
  - {conditions: [{type: Ready, status: "True"}]}
  - {conditions: [{type: Other, status: "False", reason: Why}, {type: Ready, status: "False"}]}
  - {conditions: [{type: Ready}]}
  - {conditions: []}
  - {unknown: 1}
  - {}
  - null
- kind: Zone
  versions: [fidelity.test/v1, fidelity.test/v2]
  base: {spec: {size: 1}}
  edits:
  - spec: {size: 0}
  - spec: {size: 2}
  - spec: {city: a}
  - spec: {town: b}
  - spec: {open: false}
  - spec: null
  status: [{phase: Up}, {phase: Down}, null]
- kind: Hook
  versions: [fidelity.test/v1, fidelity.test/v2]
  base: {spec: {behavior: none}}
  edits:
  - spec: {size: 2}
  - spec: {count: 3}
  - spec: {stamp: mine}
  - spec: {stamp: null}
  - spec: {behavior: none}
  - spec: {behavior: deny}
  - spec: {behavior: warn}
  - spec: {behavior: fail}
  - spec: {behavior: denyDelete}
  - spec: {behavior: addUnknown}
  status: [{phase: Up}, {phase: Down}, null]
