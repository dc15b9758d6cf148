#!/bin/sh
# Turns the pages' files into C. With a page's name, it prints that page's script.
set -e
cd "$(dirname "$0")"

script() { # PAGE
    cat common.js table.js verdict.js
    case $1 in
    diff) cat diff.js ;;
    report) cat run.js filter.js selection.js sums.js tables.js chart.js heat_map.js sizes.js drawing.js \
        lanes.js chain.js timeline.js caveats.js report.js ;;
    esac
}

embed() { # NAME
    echo "const char gp_page_$1[] = {"
    od -A n -v -t u1 | sed 's/[0-9][0-9]*/(char)&,/g'
    echo '0};'
}

if [ $# = 1 ]; then
    script "$1"
    exit
fi
echo '#include "report/html/files.h"'
embed frame <frame.html
embed style <page.css
for page in report diff; do
    embed ${page}_body <$page.html
    script $page | embed ${page}_script
done
