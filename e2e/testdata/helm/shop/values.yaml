image: registry.example.com/shop:1
global: {region: north}
stock: {size: large}
archive: {enabled: false}
