# docker compose -f examples/compose/three-brokers.yaml up
#
# Clients on the host use localhost:19092, localhost:29092 and localhost:39092,
# and other containers kafka-1:9092, kafka-2:9092 and kafka-3:9092.
x-cluster: &cluster
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:9093,2@kafka-2:9093,3@kafka-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENERS: INTERNAL://:9092,CONTROLLER://:9093,HOST://:9094
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
  KAFKA_DEFAULT_REPLICATION_FACTOR: "3"
  KAFKA_MIN_INSYNC_REPLICAS: "2"

services:
  kafka-1:
    build: ../..
    ports:
      - 127.0.0.1:19092:9094
    environment:
      <<: *cluster
      KAFKA_NODE_ID: "1"
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-1:9092,HOST://localhost:19092
    volumes:
      - data-1:/var/lib/kafka/data

  kafka-2:
    build: ../..
    ports:
      - 127.0.0.1:29092:9094
    environment:
      <<: *cluster
      KAFKA_NODE_ID: "2"
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-2:9092,HOST://localhost:29092
    volumes:
      - data-2:/var/lib/kafka/data

  kafka-3:
    build: ../..
    ports:
      - 127.0.0.1:39092:9094
    environment:
      <<: *cluster
      KAFKA_NODE_ID: "3"
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-3:9092,HOST://localhost:39092
    volumes:
      - data-3:/var/lib/kafka/data

volumes:
  data-1:
  data-2:
  data-3:
