apiVersion: web.example.com/v1
kind: Site
metadata: {name: site-sample}
spec: {replicas: 2}
