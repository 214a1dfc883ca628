# From this folder:
#   docker compose up -d
#   docker compose exec crewline crewline init
#   docker compose exec crewline crewline link
name: crewline

services:
  crewline:
    build: ..
    command: [serve, --log-format, json]
    restart: unless-stopped
    # The bridge gives sends in flight and running agents 8 seconds to end.
    stop_grace_period: 15s
    ports:
      - 127.0.0.1:7433:7433
    volumes:
      - state:/var/lib/crewline
    read_only: true
    tmpfs:
      - /tmp
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  state:
