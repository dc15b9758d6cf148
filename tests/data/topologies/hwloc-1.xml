<?xml version="1.0"?>
<!DOCTYPE topology SYSTEM "hwloc.dtd">
<topology>
  <object type="Machine" cpuset="0xff">
    <object type="NUMANode" os_index="0" cpuset="0x0f">
      <object type="Socket" os_index="0" cpuset="0x0f"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[00-01]">
        <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [10de:15f9] [0000:0000] a1" pci_link_speed="15.753846">
          <object type="OSDev" name="card0" osdev_type="1"/>
          <object type="OSDev" name="renderD128" osdev_type="1"/>
        </object>
      </object>
    </object>
    <object type="NUMANode" os_index="1" cpuset="0xf0">
      <object type="Socket" os_index="1" cpuset="0xf0"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0001:[00-01]">
        <object type="PCIDev" pci_busid="0001:01:00.0" pci_type="0302 [10de:15f9] [0000:0000] a1" pci_link_speed="15.753846">
          <object type="OSDev" name="card1" osdev_type="1"/>
          <object type="OSDev" name="renderD129" osdev_type="1"/>
        </object>
      </object>
    </object>
  </object>
</topology>
