/** The master of an application's storage, for those who write their own ApplicationMaster. */
@NullMarked
package dev.bobbin.master;

import org.jspecify.annotations.NullMarked;
