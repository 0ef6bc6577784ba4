schemas:
  - subject: orders-value
    file: order.avsc
topics:
  - name: orders
    partitions: 3
    records:
      - value: {customer: acme, cents: 1250}
      - value: {customer: globex, cents: 750}
