topics:
  - name: greetings
    records:
      - value: hello
