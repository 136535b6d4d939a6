/** Safe access to the files that applications write themselves. */
@NullMarked
package dev.bobbin.service.internal.storage.foreign;

import org.jspecify.annotations.NullMarked;
