apiVersion: v2
name: shop
version: 1.0.0
dependencies:
- {name: store, alias: orders, version: 1.x, repository: "oci://REGISTRY/charts"}
- {name: store, alias: stock, version: 1.x, repository: "oci://REGISTRY/charts"}
- {name: store, alias: archive, version: 1.x, repository: "oci://REGISTRY/charts", condition: archive.enabled}
