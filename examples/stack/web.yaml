# Wave 2: nothing here changes until the migration has succeeded.
# The code is in a ConfigMap, on PHP's development server, so that there is no image to build. Put your own image here.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  annotations:
    argocd.argoproj.io/sync-wave: "2"
data:
  index.php: |
    <?php
    // The login comes from the PG variables.
    $db = new PDO('pgsql:', options: [PDO::ATTR_PERSISTENT => true]);
    if (isset($_POST['item'])) {
        $db->prepare('INSERT INTO orders (item) VALUES (?)')->execute([$_POST['item']]);
    }
    $orders = $db->query('SELECT count(*) FROM orders')->fetchColumn();
    header('Content-Type: text/plain');
    echo getenv('TITLE'), "\nOrders: $orders\n";
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: php
          image: serversideup/php:8.4-cli # PHP with the PostgreSQL driver
          command: [php, -d, display_errors=0, -S, "0.0.0.0:8080", -t, /app]
          envFrom:
            - secretRef:
                name: db
          env:
            - name: PGHOST
              value: db-0.db
            - name: TITLE
              value: The shop
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: http
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket:
              port: http
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          configMap:
            name: web
---
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  selector:
    app: web
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port:
                  name: http
