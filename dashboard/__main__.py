"""`python -m dashboard` is the `liftplan` command."""

import sys

from dashboard.cli import main

sys.exit(main())
