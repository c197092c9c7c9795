// Sleeps for far longer than an i.MX 8M's watchdog lasts. With an argument it first maps that.

#include <landingpad.h>
#include <unistd.h>

#include <cstdio>

static void *map() { return landingpad_map_device("fsl,imx21-wdt", 0); }

// Stands in for U-Boot, and starts the watchdog with ten seconds. Its section comes before the runtime's look.
static void start() { *static_cast<volatile uint16_t *>(map()) = 0x1334; }
[[gnu::section(".landingpad_monitor"), gnu::used, gnu::retain]] static void (*const first)() = start;

int main(int count, char **) {
    if (count > 1) map();
    for (int seconds = 6; seconds <= 24; seconds += 6) {
        sleep(6);
        std::printf("%d\n", seconds);
    }
}
