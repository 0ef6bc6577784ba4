# docker compose -f examples/compose/one-broker.yaml up
#
# Clients on the host use localhost:9092, and other containers kafka:9092.
services:
  kafka:
    build: ../..
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_CREATE_TOPICS: orders:6:1
    volumes:
      - data:/var/lib/kafka/data

volumes:
  data:
