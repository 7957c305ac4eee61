timezone: Europe/Warsaw
defaultAccount: SYS

accounts:
  SYS:
    from: ERP <erp@example.com>
    smtp: { host: mail.example.com, port: 587, user: erp, password: "${SMTP_PASSWORD}" }
    fallback: MG
  MG:
    from: ERP <erp@mg.example.com>
    mailgun: { domain: mg.example.com, apiKey: "${MAILGUN_KEY}" }

keys:
  - { name: it, key: "${ADMIN_KEY}", scopes: [admin] }
  - { name: warehouse, key: "${WAREHOUSE_KEY}", scopes: [send], firma: [ACME] }
  - { name: desktops, key: "${DESKTOP_KEY}", scopes: [status] }

tasks:
  stock: { sql: "SELECT item, qty FROM stock WHERE qty < 0", timeoutSeconds: 60 }

alerts:
  webhook: https://chat.example.com/hooks/${CHAT_TOKEN}
  heartbeat: https://watchdog.example.com/ping/${WATCHDOG_TOKEN}
