libengine_la_SOURCES += %D%/overview.c %D%/place.c %D%/place.h %D%/report.h %D%/steps.c
