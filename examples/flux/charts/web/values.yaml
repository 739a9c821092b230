image: localhost/web:v1
replicas: 1
url: http://localhost
