name: hpc
project: my-project
zone: us-central1-a
nodes:
  std: {machine-type: n2-standard-4, count: 8}
  l4: {machine-type: g2-standard-4, count: 2, provisioning-model: STANDARD}
