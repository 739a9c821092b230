apiVersion: v2
name: token
version: 1.0.0
