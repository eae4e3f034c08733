global: { scrape_interval: 2s, evaluation_interval: 15s }
rule_files: [alerts.yml]
scrape_configs:
  - { job_name: countersign-worker, static_configs: [{ targets: ['127.0.0.1:9464', '127.0.0.1:9465'] }] }
  - { job_name: countersign-gateway, static_configs: [{ targets: ['127.0.0.1:7780'] }] }
