package javascript

import "gateloop/evidence/lang"

var files = lang.Files{}
