/** Byte layouts that applications and the service exchange. One class reads and writes each. */
@NullMarked
package dev.bobbin.protocol.internal.format;

import org.jspecify.annotations.NullMarked;
