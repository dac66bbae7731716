# LocalStack in place of the default emulator: `make localstack`. Cognito needs a licence.
services:
  localstack:
    image: localstack/localstack-pro:4
    ports: ["127.0.0.1:4566:4566"]
    environment:
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:?set LOCALSTACK_AUTH_TOKEN}
      DISABLE_EVENTS: "1"
    volumes:
      # LocalStack runs each function in a container.
      - /var/run/docker.sock:/var/run/docker.sock
