app_name: lclr train
header: ""
footer: ""
template: |
  usage: lclr train [-m] [group=option ...] [key=value ...]

  Train one model, or with -m one for each combination of comma-separated values:

    lclr train data.language=ru
    lclr train data=files data.train=train.tsv data.test=test.tsv
    lclr train -m loss=hinge,logistic seed=0,1,2

  Groups and their options:

  $APP_CONFIG_GROUPS
  Keys and their values (hydra.run.dir=FOLDER sets where the run is saved):

  $CONFIG
