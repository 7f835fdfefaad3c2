import sys

from corefbench.cli import main

sys.exit(main())
