package rust

import "gateloop/evidence/lang"

var cheats = lang.Cheats{}
