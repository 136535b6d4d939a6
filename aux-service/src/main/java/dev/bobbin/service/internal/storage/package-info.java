/** The bottom layer: the node's disks and their files. It knows no wire format and no engine. */
@NullMarked
package dev.bobbin.service.internal.storage;

import org.jspecify.annotations.NullMarked;
