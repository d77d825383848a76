version: 1
disable_existing_loggers: false
formatters:
  plain:
    format: "%(message)s"
  stamped:
    format: "%(asctime)s %(levelname)s %(message)s"
handlers:
  console:
    class: lclr_torch.app.launch.StderrHandler
    formatter: plain
  file:
    class: logging.FileHandler
    formatter: stamped
    encoding: utf-8
    delay: true  # until the job has locked its folder
    filename: ${hydra.runtime.output_dir}/${hydra.job.name}.log
root:
  level: WARNING
  handlers: [console, file]
loggers:
  lclr_torch:
    level: INFO
