import sys

from lclr_torch.app.cli import main

sys.exit(main())
