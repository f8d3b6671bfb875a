resources: [widgets.yaml]
patches:
- path: conversion_patch.yaml
