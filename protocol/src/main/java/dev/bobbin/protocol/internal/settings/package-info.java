/** Every setting, declared once with its default and bounds. */
@NullMarked
package dev.bobbin.protocol.internal.settings;

import org.jspecify.annotations.NullMarked;
