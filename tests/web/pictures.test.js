// The tests of the files that pictures.bats makes. In one process, they share one browser.

require('./svg.test.js');
require('./page.test.js');
require('./incident.test.js');
