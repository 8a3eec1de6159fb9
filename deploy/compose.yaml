# A station with PostgreSQL and an MQTT broker. docs/guides/run-a-station.md says how to start it.
# The two passwords become parts of URLs, so make them of letters and digits.
name: parcelscope

services:
  station:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --public-url, "https://${STATION_NAME:-localhost}:8000"]
    hostname: ${STATION_NAME:-localhost} # it is the name in the station's own certificate
    environment:
      PARCELSCOPE_DATABASE: postgresql://parcelscope:${DATABASE_PASSWORD:?set it in deploy/.env}@database/parcelscope
      PARCELSCOPE_MQTT: mqtt://parcelscope:${BROKER_PASSWORD:?set it in deploy/.env}@broker:1883
      TZ: ${TZ:-UTC}
    ports: ["8000:8000"]
    volumes: [station:/data]
    depends_on:
      database: { condition: service_healthy }
      broker: { condition: service_started }
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: parcelscope
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, parcelscope]
      interval: 5s
      retries: 20
    restart: unless-stopped

  broker:
    image: eclipse-mosquitto:2
    environment:
      BROKER_PASSWORD: ${BROKER_PASSWORD}
    command:
      - sh
      - -ec
      - |
        rm -f /mosquitto/data/passwords
        mosquitto_passwd -b -c /mosquitto/data/passwords parcelscope "$$BROKER_PASSWORD"
        chown mosquitto:mosquitto /mosquitto/data/passwords
        exec mosquitto -c /etc/mosquitto.conf
    ports: ["1883:1883"]
    volumes: [./mosquitto.conf:/etc/mosquitto.conf:ro, broker:/mosquitto/data]
    restart: unless-stopped

volumes:
  station:
  database:
  broker:
