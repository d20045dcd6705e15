package rust

import "gateloop/evidence/lang"

var files = lang.Files{}
